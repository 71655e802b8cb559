"""The steps that must be worked out once, as each output would else get other rows of them."""

from sqlglot import exp

from apps.tables.datasets.queries import parsed_query
from apps.tables.flows.graph import Graph
from apps.tables.flows.steps import Input

# Those that sqlglot takes for ordinary functions.
_NEW_AT_EACH_CALL = {"nextval", "uuidv4", "uuidv7", "uuid_generate_v4", "uuid_short"}


def shared_steps(graph: Graph) -> list[str]:
    """Each comes after those that it reads."""
    found = []
    for name in graph.rows:
        if _may_vary(graph, name):
            reads = _reads(graph, name)
            outputs = [output for output in graph.flow.outputs if reads.get(output.name)]
            # MySQL cannot open a temporary table twice in one statement.
            if len(outputs) > 1 and (graph.dialect != "mysql" or max(reads.values()) == 1):
                found.append(name)
    return found


def _may_vary(graph: Graph, name: str) -> bool:
    step, trees = graph.flow.step(name), list[exp.Expr]([graph.rows[name].result.query])
    dataset = graph.setting.library.dataset(step.dataset) if isinstance(step, Input) else None
    if dataset and dataset.query and (saved := parsed_query(dataset.query, graph.dialect)):
        trees.append(saved)
    # These choose among ties. A dataflow that only reads may have no right to temporary tables.
    choosing = (exp.Limit, exp.Window) if graph.flow.writes() else ()
    return any(
        isinstance(node, (exp.Rand, exp.Uuid, exp.TableSample, *choosing))
        or (isinstance(node, exp.Anonymous) and node.name.lower() in _NEW_AT_EACH_CALL)
        for tree in trees
        for node in tree.walk()
    )


def _reads(graph: Graph, name: str) -> dict[str, int]:
    """By step, how many times its query reads this one, directly or not."""
    by_alias = {graph.rows[name].alias: 1}
    for rows in graph.rows.values():
        tables = rows.result.query.find_all(exp.Table)
        by_alias.setdefault(rows.alias, sum(by_alias.get(table.name, 0) for table in tables))
    return {step: by_alias[rows.alias] for step, rows in graph.rows.items()}
