"""Loads the sample shop on the first `docker compose up`, and leaves it alone on later ones."""

import os

from sqlalchemy import URL, create_engine, inspect

from chains.database import load_sample

url = URL.create(
    "mysql+pymysql",
    username=os.environ.get("MYSQL_USER", "root"),
    password=os.environ["MYSQL_PASSWORD"],
    host=os.environ["MYSQL_HOST"],
    port=int(os.environ.get("MYSQL_PORT", 3306)),
    database="shop",
)
if inspect(create_engine(url)).get_table_names():
    print("The shop database has tables already.")
else:
    load_sample(url.render_as_string(hide_password=False))
    print("The sample shop is loaded.")
