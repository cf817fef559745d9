"""LangChain's SQLDatabaseToolkit agent, served by LangServe."""

import os

from fastapi import FastAPI
from langchain.agents import create_agent
from langchain_community.agent_toolkits import SQLDatabaseToolkit
from langchain_community.utilities import SQLDatabase
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langserve import add_routes

INSTRUCTIONS = (
    "Answer questions from a MySQL database. List its tables, read the schema of those that "
    "matter, check your query, run it, and answer from the result."
)

model = ChatOpenAI(base_url=os.environ["ASKSERVE_BASE_URL"], model="scripted", api_key="none")
url = os.environ["ASKSERVE_DATABASE_URL"].replace("mysql://", "mysql+pymysql://")
toolkit = SQLDatabaseToolkit(db=SQLDatabase.from_uri(url), llm=model)
agent = create_agent(model, toolkit.get_tools(), system_prompt=INSTRUCTIONS)


async def ask(request: dict) -> dict:
    state = await agent.ainvoke({"messages": [("user", request["question"])]})
    return {"answer": state["messages"][-1].text, "result": state["messages"][-2].text}


app = FastAPI()
app.get("/healthz")(lambda: "ok")
add_routes(app, RunnableLambda(ask), path="/sql-agent")
