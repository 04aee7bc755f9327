"""How good a fit is: distances, validation, goodness of fit and the Monte-Carlo study."""
