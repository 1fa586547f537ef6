"""The store, the annotation database, their migrations, and atomic private files."""
