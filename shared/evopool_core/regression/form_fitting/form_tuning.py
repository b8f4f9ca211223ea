"""The tuned numbers of fitting a form's constants."""

# Each stage keeps so many starts for so many steps.
FORM_GUESSES, FORM_STAGES = 1536, ((192, 6), (32, 16), (8, 40))
FORM_ROUNDS = 3  # further searches, each around the best so far
GUESS_SPREADS = 0.0, 0.7, 2.5  # in e-folds: a location must be close, while a rate may be far off
GUESSING_ROWS, FORM_ROWS = 64, 512  # for the first stage, and for the others
ROWS_PER_VALUE = 20  # or so many, where each of many labels has its own
MOST_SWAPPED, MOST_TWINS = 8, 48  # constants that are tried in pairs, and equal optima compared
STEPS_OF_A_KIND = 4  # a start takes so many steps that add to its constants, then that multiply
SETTLED_GAIN, SAME_OPTIMUM, FORM_OPTIMA = 1e-8, 1e-5, 3
FORM_STEPS, FORM_TOLERANCE = 200, 1e-13  # of the last fit, whose every digit is shown
POLE_HANDICAP = 1.5  # times the error of an optimum that has a pole among the rows
# The labels that fit worst are searched afresh, and more of them if one alone fits so much better.
RETRIED_LABELS, MOST_RETRIED_LABELS, LABEL_GAIN, LABEL_EFFORT = 2, 20, 0.4, 0.15
HOLE_EFFORT = 0.25  # a form with holes needs only a rough first fit
PLAUSIBLE_SIZE = 1e6  # times its usual size: a first fit that puts a part further has run away
FORM_REWEIGHTINGS = 6
# Shapes are urged on a form at so many points, with a rising penalty and margin.
SHAPE_PROBES, SHAPE_STEP = 128, 1e-3
SHAPE_PENALTIES = (1, 1e-6), (30, 1e-6), (1e3, 1e-5), (1e3, 1e-3), (1e3, 3e-2)
