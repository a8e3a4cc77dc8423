"""A table of many Parquet files, which no single process holds.

The ordinary stages run on a sample of it. The other rows stay on disk in partitions, which Dask
workers parse, split, train on and score.
"""
