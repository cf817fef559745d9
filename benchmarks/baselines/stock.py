"""A translator as LangServe's own documentation would write it."""

import os

from fastapi import FastAPI
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from langserve import add_routes

model = ChatOpenAI(base_url=os.environ["ASKSERVE_BASE_URL"], model="scripted", api_key="none")
prompt = ChatPromptTemplate([("system", "Translate into {language}."), ("user", "{text}")])

app = FastAPI()
app.get("/healthz")(lambda: "ok")
add_routes(app, prompt | model | StrOutputParser(), path="/translate")
