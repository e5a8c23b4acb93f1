"""Each feature of a plugin, in each language and over each transport."""

import behaviour
from launch import configured, with_built_code
from plan import Plan
from samples import TENFOLD, Cell
from timing import TRANSPORTS, median_ms

USUAL_BYTES = 10_000
#: Of a sample under load. There are about 500 cells, and each takes many calls even so.
SHARE = 0.05


def measure(plan: Plan) -> None:
    granted = plan.subfolder("granted")
    usual, large = (behaviour.Input(granted, size) for size in (USUAL_BYTES, 10 * USUAL_BYTES))
    launches = {}
    for name, (title, language) in behaviour.LANGUAGES.items():
        if name in plan.servers:
            plugins = {"it": behaviour.table(language, [usual, large])}
            launches[title] = with_built_code(configured(plan.folder / name, plugins))
    exchanges = {
        "": behaviour.fixed("it") | behaviour.sized("it", usual),
        TENFOLD: behaviour.sized("it", large),
    }

    for order in plan.turns(list(launches)):
        for transport, connect in TRANSPORTS.items():
            table = f"Features over {transport}, ms"
            for title in order:
                with connect(launches[title]) as client:
                    for size, rows in exchanges.items():
                        for row, exchange in rows.items():
                            if client.takes(exchange):
                                value = median_ms(client, exchange, plan.seconds * SHARE)
                                plan.samples.add(Cell(table, row, title + size), value)
