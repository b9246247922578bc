from pathlib import Path

from turnstate.kit import DatabaseReader


class Tables(DatabaseReader):
    name = "tables"

    def recognises(self, path: Path) -> bool:
        return False

    def read(self, path):
        pass
