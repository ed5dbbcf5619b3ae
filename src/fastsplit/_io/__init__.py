"""Files and pickles, and the migration of older ones."""
