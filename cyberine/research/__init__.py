"""From a question to verified claims: plan, gather, extract, merge, verify and write."""
