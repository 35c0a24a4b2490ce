"""An admin's care of the installation: backups, erasure, linking, health and the explorer."""
