"""The model's loop: running its queries, explaining their failures and checking them."""
