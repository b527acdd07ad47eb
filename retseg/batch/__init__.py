"""A folder's run: inputs, resuming, workers, tables and the report. It knows nothing of retinas."""
