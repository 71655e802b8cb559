"""Rows as CSV, Excel and Parquet files, written piece by piece. It runs without Django."""
