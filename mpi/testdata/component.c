/* A plug-in that calls the MPI library but is not linked with it, as Open MPI's components may be built. */
int MPI_Initialized(int *);

int component_open(int *started) { return MPI_Initialized(started); }
