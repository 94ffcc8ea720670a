"""What is kept on disk: the database, artifacts and the cache."""
