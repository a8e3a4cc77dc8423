"""Writers: batches of rows to a file, with every value unchanged. One module per format."""
