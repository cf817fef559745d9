"""The tool loop that the SQL agent and the assistant share."""
