from fleetgen.commands import main

main()
