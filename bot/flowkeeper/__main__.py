from flowkeeper.cli.main import app

app(prog_name="flowkeeper")
