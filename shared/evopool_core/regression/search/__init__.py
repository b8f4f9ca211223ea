"""A search as its driver sees it: request, settings, schedule, species, tasks and front."""
