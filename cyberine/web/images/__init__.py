"""Pictures with their creator and licence: one file for each service, and the finder."""
