"""Why a policy acts as it does, where its features came from, and whether its file is sound."""
