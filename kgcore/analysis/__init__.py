"""What is asked of an open workspace: predictions, explanations, reports and exports."""
