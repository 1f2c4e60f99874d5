"""What PyInstaller needs to know of circlet. It finds this through an entry point."""


def hook_folders() -> list[str]:
    return list(__path__)
