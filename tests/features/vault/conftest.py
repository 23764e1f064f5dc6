from tests.support.vault import vault_directory, vault_game

__all__ = ["vault_directory", "vault_game"]
