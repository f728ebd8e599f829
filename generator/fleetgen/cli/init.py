from fleetgen.cli.options import Directory


def command(directory: Directory = None) -> None:
    """Start a project, or write the fleetgen.yaml that an existing fleet needs. Changes none of your files."""
    from fleetgen.adopt.account import account
    from fleetgen.adopt.setup import set_up

    print(account(set_up(directory)))
