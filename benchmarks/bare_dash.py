"""The least that Dash can do for a click, served as passlens is. It prints its address."""

import logging
import socket

from dash import Dash, Input, Output, html
from waitress.server import create_server

app = Dash(__name__, update_title=None)
app.layout = html.Div([html.Button("Step", id="step"), html.Div(id="count")])
app.callback(Output("count", "children"), Input("step", "n_clicks"))(lambda clicks: clicks or 0)

if __name__ == "__main__":
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    listener = socket.create_server(("127.0.0.1", 0))
    server = create_server(app.server, sockets=[listener])
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
    server.run()
