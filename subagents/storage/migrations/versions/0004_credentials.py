"""Each owner's sign-ins to outside services."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "subagents_credentials",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("service", sa.Text, primary_key=True),
        sa.Column("data", sa.JSON, nullable=False),
    )
