"""What is stored, as a whole: imported, exported, corrected and summarised."""
