"""The caps on what one job may leave behind. docs/execution.md states them."""

LOG_HEAD_BYTES = 2_000_000
LOG_TAIL_BYTES = 200_000
LOG_INTERVAL_SECONDS = 0.2
ERROR_CHARACTERS = 2_000

RESULT_SETS = 20
RESULT_ROWS = 10_000
RESULT_CHARACTERS = 4_000_000
ALL_RESULTS_CHARACTERS = 12_000_000
# For a cell and for a variable's value.
VALUE_CHARACTERS = 50_000
OUTPUT_FILE_BYTES = 1_000_000

# From TERM to KILL, and from cancelling a query to ending the warehouse's process.
PROCESS_GRACE_SECONDS = 2.0
QUERY_GRACE_SECONDS = 5.0
