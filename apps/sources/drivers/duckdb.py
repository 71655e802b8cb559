class Driver:
    dialect = "duckdb"
