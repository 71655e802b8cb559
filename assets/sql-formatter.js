export * from "sql-formatter";
