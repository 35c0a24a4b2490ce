"""What somebody would build without Skywave: Flask, the SQLAlchemy ORM and implicit's ALS.

It reads a Skywave database, named by SKYWAVE_HOME, so that both serve the same data and tokens.
"""

import os
from pathlib import Path

import numpy as np
from flask import Flask, Response, abort, jsonify, request
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from sqlalchemy import create_engine, select
from sqlalchemy.orm import DeclarativeBase, Session
from threadpoolctl import threadpool_limits

from graph.store import tables
from server.accounts import credentials
from server.accounts.tables import tokens


class Base(DeclarativeBase):
    pass


class Token(Base):
    __table__ = tokens


class Listener(Base):
    __table__ = tables.listeners


class Station(Base):
    __table__ = tables.stations


class Visit(Base):
    __table__ = tables.listener_stations


def create_app() -> Flask:
    threadpool_limits(1, "blas")
    engine = create_engine(f"sqlite:///{Path(os.environ['SKYWAVE_HOME']) / 'skywave.db'}")
    with Session(engine) as session:
        stations = {row.id: (row.key, row.name) for row in session.scalars(select(Station))}
        rows = session.execute(select(Visit.listener_id, Visit.station_id, Visit.listens)).all()
    listeners, heard, counts = np.array(rows).T
    width = max(stations) + 1
    visits = sparse.csr_matrix((np.log1p(counts), (listeners, heard)), (listeners.max() + 1, width))
    model = AlternatingLeastSquares(64, 30, 6, iterations=3, num_threads=1, random_state=0)
    model.fit(visits, show_progress=False)
    app = Flask(__name__)

    @app.get("/api/v1/listeners/<key>/recommendations")
    def recommendations(key: str) -> Response:
        digest = credentials.digest(
            request.headers.get("Authorization", "").removeprefix("Bearer ")
        )
        with Session(engine) as session:
            if session.scalar(select(Token).where(Token.digest == digest)) is None:
                abort(401)
            own = select(Visit).join(Listener, Listener.id == Visit.listener_id)
            edges = session.scalars(own.where(Listener.key == key)).all()
        weights = np.log1p([edge.listens for edge in edges], dtype=np.float32)
        row = sparse.csr_matrix(
            (weights, [e.station_id for e in edges], [0, len(edges)]), (1, width)
        )
        ids, scores = model.recommend(0, row, 10, False, recalculate_user=True)
        named = (
            (*stations.get(id_, (None, None)), s)
            for id_, s in zip(ids, scores.tolist(), strict=True)
        )
        return jsonify(items=[{"station": k, "name": name, "score": s} for k, name, s in named])

    return app
