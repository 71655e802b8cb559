"""The caps on what one job may leave behind. docs/limits.md states them."""

LOG_HEAD_BYTES = 2_000_000
LOG_TAIL_BYTES = 200_000
LOG_INTERVAL_SECONDS = 0.2
ERROR_CHARACTERS = 2_000

RESULT_SETS = 20
RESULT_ROWS = 10_000
TEMPORARY_RESULT_ROWS = 100_000
# For a result of RESULT_ROWS, and for all of a script's.
RESULT_CHARACTERS = 4_000_000
ALL_RESULTS_CHARACTERS = 12_000_000
# The same, where more rows than that are kept.
LARGE_RESULT_CHARACTERS = 20_000_000
ALL_LARGE_RESULTS_CHARACTERS = 32_000_000
# For a cell and for a variable's value.
VALUE_CHARACTERS = 50_000
FIGURE_BYTES = 3_000_000
OUTPUT_FILE_BYTES = 1_000_000

# From TERM to KILL, and from cancelling a query to ending its gateway.
PROCESS_GRACE_SECONDS = 2.0
QUERY_GRACE_SECONDS = 5.0
ERRAND_GRACE_SECONDS = 120.0

# How long an upload waits for its next step.
STAGING_SECONDS = 6 * 3600

# For building a Python environment.
BUILD_SECONDS = 3600
BUILD_LOG_CHARACTERS = 100_000
