"""A model that is known to be there, behind either API."""

from contextlib import closing

from vibebot.model import ollama, openai
from vibebot.model.connection import Connection
from vibebot.model.messages import ModelError, Reply, Request
from vibebot.model.settings import Endpoint

_LOOKUP_SECONDS = 20


def served_models(endpoint: Endpoint) -> list[str]:
    served = ollama.served_models if endpoint.is_ollama else openai.served_models
    with closing(Connection(endpoint)) as connection:
        return served(connection, _LOOKUP_SECONDS)


class Server:
    def __init__(self, endpoint: Endpoint) -> None:
        """Sends no code. Raises ModelError unless the model may be asked."""
        self._endpoint = endpoint
        self._chat = ollama.chat if endpoint.is_ollama else openai.chat
        pick = ollama.pick_model if endpoint.is_ollama else openai.pick_model
        self.connection = Connection(endpoint)
        try:
            self.model = pick(self.connection, endpoint, min(endpoint.timeout, _LOOKUP_SECONDS))
        except ModelError:
            self.connection.close()
            raise

    def unlisted(self) -> list[str]:
        """The models that the server lists, if ours is not among them. Ollama's is never so."""
        if self._endpoint.is_ollama:
            return []
        served = openai.served_models(self.connection, _LOOKUP_SECONDS)
        return [] if {self.model, f"{self.model}:latest"}.intersection(served) else served

    def chat(self, request: Request) -> Reply:
        return self._chat(self.connection, self._endpoint, self.model, request)
