"""A run's report as a page or a Word document, with the evidence behind each citation."""
