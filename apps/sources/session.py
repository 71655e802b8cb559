class Driver:
    dialect: str
