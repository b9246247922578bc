from turnstate.stages import Belief, Context, Memory, Reasoner


class BipartiteReasoner(Reasoner):
    name = "bipartite"

    def forward(self, given: Belief, context: Context, memory: Memory) -> tuple[Belief, Memory]:
        return given, memory
