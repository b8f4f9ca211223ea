"""Everything that one task's search reads and writes, but for the array of trees."""

from typing import Annotated

from evopool_core.kernel.bounding.proving import Prover
from evopool_core.kernel.nodes import Tree
from evopool_core.kernel.opcodes import ARITY
from evopool_core.neat.population import MAX_MATES
from evopool_core.regression.checks import Constraints
from evopool_core.regression.search.settings import Settings
from evopool_core.regression.search.species import Restart
from evopool_core.regression.search.tasks import ARCHIVE_PLACES, FRONT_PLACES, Goals
from evopool_core.variation.breeder import Breeder


class Search(Breeder):
    settings: Settings
    goals: Goals
    restart: Restart
    offered: Annotated[list[int], len(ARITY)]  # by opcode: the run's function set
    constraints: Constraints  # for the front
    own_constraints: Constraints  # for the members, as a restart narrows or relaxes them
    prover: Prover
    sample_rows: int  # the task's, of which a restart may see fewer
    front_errors: Annotated[list[float], FRONT_PLACES]  # the error to beat at each place
    emigrants: Annotated[list[int], MAX_MATES]  # for each mate's species, a tree to send there
    front: Annotated[list[Tree], FRONT_PLACES]  # the trees that beat `front_errors`
    archive: Annotated[list[Tree], ARCHIVE_PLACES]
