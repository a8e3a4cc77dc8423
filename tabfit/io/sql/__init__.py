"""Database sources. A query's result becomes a Parquet file, which the one reader then reads."""
