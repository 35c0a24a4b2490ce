"""What is stored, as a whole: in, out, corrected, erased and backed up."""
