"""The hidden objectives: one for each decision, moved within what that decision allows."""
