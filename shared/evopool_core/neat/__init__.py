"""neat-GP-LS (Juárez-Smith and Trujillo, 2016), compiled: what happens inside one task."""
