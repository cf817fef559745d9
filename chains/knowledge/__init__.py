"""What is known of a database: its team's knowledge, its joins and its values."""
