"""Read records from files and public datasets, and write answers to files."""
