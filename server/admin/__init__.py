"""Running the server: its processes, logs, figures and health."""
