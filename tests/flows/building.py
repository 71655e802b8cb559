"""Steps in few words."""


def step(name, kind, source=(), **settings):
    return {"name": name, "kind": kind, "from": source, **settings}


def read(table, *columns, name=None, **settings):
    typed = [dict(zip(("name", "type"), each.split(":"), strict=False)) for each in columns]
    return step(name or table, "input", table=table, columns=typed, **settings)


def formulas(**expressions):
    return [{"name": name, "expression": text} for name, text in expressions.items()]


def down(column):
    return {"column": column, "descending": True}


def dataflow(source, *steps, name="mix", **more):
    return {
        "name": name,
        "kind": "dataflow",
        "source": source,
        "dataflow": {"steps": steps},
        **more,
    }
