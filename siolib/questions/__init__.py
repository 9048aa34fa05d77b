"""What-if questions: changes to programs, and the expected quantities that follow."""
