/* Graphs, and the rules of stream capture. */
#include <pthread.h>

#include "fixture.h"

static CUstream begin_capture(void)
{
    CUstream stream;
    CU(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return stream;
}

static CUgraph end_capture(CUstream stream)
{
    CUgraph graph;
    CU(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec executable;
    CU(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static uint32_t launch_and_read(CUgraphExec executable, CUdeviceptr word)
{
    CU(cuGraphLaunch(executable, NULL));
    return read_word(word);
}

/* A chain of COUNT kernels that each add AMOUNT to WORD. */
static CUgraph chain(CUdeviceptr word, int count, uint32_t amount)
{
    CUstream stream = begin_capture();
    for (int i = 0; i < count; i++)
        add(stream, word, word, amount);
    return end_capture(stream);
}

START_TEST(a_capture_runs_nothing_and_keeps_forks_and_joins)
{
    start(_i);
    CUdeviceptr left = new_word(0), right = new_word(0);
    CUstream side = new_stream(), origin = begin_capture();
    add(origin, left, left, 1);
    CU(cuStreamWaitEvent(side, mark(origin), 0));
    add(side, right, left, 10);
    CU(cuMemsetD32Async(left + 4, 0, 1, origin));
    CU(cuStreamWaitEvent(origin, mark(side), 0));
    add(origin, left, right, 100);
    CUgraph graph = end_capture(origin);
    size_t edges;
    CU(cuGraphGetEdges(graph, NULL, NULL, NULL, &edges));
    ck_assert_uint_eq(edges, 4);
    ck_assert_uint_eq(read_word(left), 0);
    CUgraphExec executable = instantiate(graph);
    CU(cuGraphDestroy(graph));
    CU(cuGraphLaunch(executable, side));
    ck_assert_uint_eq(launch_and_read(executable, left), 222);
}

static void *query_from_a_helper(void *event)
{
    CUstreamCaptureMode relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
    CU(cuThreadExchangeStreamCaptureMode(&relaxed));
    CU(cuEventQuery(event));
    CU(cuThreadExchangeStreamCaptureMode(&relaxed));
    EXPECT(STREAM_CAPTURE_UNSUPPORTED, cuEventQuery(event));
    return NULL;
}

START_TEST(a_stray_call_spoils_a_capture)
{
    start(0);
    CUdeviceptr word = new_word(0);
    CUevent outside = mark(NULL);
    CUstream stream = begin_capture();
    pthread_t helper;
    if (_i == 0)
        EXPECT(STREAM_CAPTURE_ISOLATION, cuStreamWaitEvent(stream, outside, 0));
    if (_i == 1)
        EXPECT(STREAM_CAPTURE_IMPLICIT, cuMemsetD32Async(word, 0, 1, NULL));
    if (_i == 2)
        EXPECT(STREAM_CAPTURE_UNSUPPORTED, cuCtxSynchronize());
    if (_i == 3)
        ck_assert(!pthread_create(&helper, NULL, query_from_a_helper, outside) &&
                  !pthread_join(helper, NULL));
    EXPECT(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &(CUgraph){0}));
}

START_TEST(a_fork_must_be_joined)
{
    start(0);
    CUdeviceptr word = new_word(0);
    CUstream side = new_stream(), origin = begin_capture();
    CU(cuStreamWaitEvent(side, mark(origin), 0));
    add(side, word, word, 1);
    EXPECT(STREAM_CAPTURE_UNJOINED, cuStreamEndCapture(origin, &(CUgraph){0}));
}

START_TEST(edges_carry_data_and_an_update_keeps_them)
{
    start(1);
    CUdeviceptr word = new_word(0);
    CUgraph graph = chain(word, 3, 1);
    CUgraphExec executable = instantiate(graph);
    CUgraphNode nodes[3], from[3], to[3];
    CUgraphEdgeData data[3] = {{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC}};
    CUgraphExecUpdateResultInfo outcome;
    size_t count = 3;
    CU(cuGraphGetNodes(graph, nodes, &count));
    CU(cuGraphAddDependencies(graph, &nodes[0], &nodes[2], data, 1));
    EXPECT(LOSSY_QUERY, cuGraphGetEdges(graph, from, to, NULL, &count));
    CU(cuGraphGetEdges(graph, from, to, data, &count));
    ck_assert(from[2] == nodes[0] && to[2] == nodes[2] && data[2].type && !data[0].type);
    EXPECT(GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate(executable, graph, &outcome));
    ck_assert_int_eq(outcome.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
    CU(cuGraphAddDependencies(graph, &nodes[2], &nodes[0], NULL, 1));
    EXPECT(INVALID_VALUE, cuGraphInstantiate(&(CUgraphExec){0}, graph, 0));
}

START_TEST(updates_change_later_launches_alone)
{
    start(1);
    CUdeviceptr word = new_word(0);
    CUgraph graph = chain(word, 2, 1);
    CUgraphExec executable = instantiate(graph);
    CUgraphNode nodes[2];
    CUDA_KERNEL_NODE_PARAMS launch;
    CU(cuGraphGetNodes(graph, nodes, &(size_t){2}));
    CU(cuGraphLaunch(executable, NULL));
    CU(cuGraphExecUpdate(executable, chain(word, 2, 10), &(CUgraphExecUpdateResultInfo){0}));
    ck_assert_uint_eq(launch_and_read(executable, word), 22);
    CU(cuGraphKernelNodeGetParams(nodes[0], &launch));
    CU(cuGraphExecKernelNodeSetParams(executable, nodes[0], &launch));
    ck_assert_uint_eq(launch_and_read(executable, word), 33);
    CU(cuGraphNodeSetEnabled(executable, nodes[1], false));
    ck_assert_uint_eq(launch_and_read(executable, word), 34);
}

START_TEST(a_child_graph_runs_between_its_neighbours)
{
    start(_i);
    CUdeviceptr word = new_word(0);
    CUgraph graph = chain(word, 1, 100), child = chain(word, 2, 1);
    CUgraphNode last, fill, nested;
    CU(cuGraphGetNodes(graph, &last, &(size_t){1}));
    CU(cuGraphAddMemsetNode(&fill, graph, NULL, 0, &(CUDA_MEMSET_NODE_PARAMS){word, 0, 10, 4, 1, 1},
                            NULL));
    CU(cuGraphAddChildGraphNode(&nested, graph, &fill, 1, child));
    CU(cuGraphAddDependencies(graph, &nested, &last, NULL, 1));
    CU(cuGraphDestroy(child));
    ck_assert_uint_eq(launch_and_read(instantiate(graph), word), 112);
}

START_TEST(a_graphs_own_memory_lives_only_inside_it)
{
    start(1);
    CUdeviceptr word = new_word(0), scratch;
    CUstream stream = begin_capture();
    CU(cuMemAllocAsync(&scratch, GRANULE, stream));
    add(stream, scratch, word, 1);
    CU(cuMemcpyDtoDAsync(word, scratch, 4, stream));
    CU(cuMemFreeAsync(scratch, stream));
    CUgraph graph = end_capture(stream);
    EXPECT(NOT_SUPPORTED, cuGraphClone(&(CUgraph){0}, graph));
    CUgraphExec executable = instantiate(graph);
    ck_assert_uint_eq(launch_and_read(executable, word), 1);
    ck_assert_uint_eq(launch_and_read(executable, word), 2);
    add(NULL, word, scratch, 1);
    EXPECT(ILLEGAL_ADDRESS, cuCtxSynchronize());
}

void add_graph_tests(TCase *cases)
{
    tcase_add_loop_test(cases, a_capture_runs_nothing_and_keeps_forks_and_joins, 0, 4);
    tcase_add_loop_test(cases, a_stray_call_spoils_a_capture, 0, 4);
    tcase_add_test(cases, a_fork_must_be_joined);
    tcase_add_test(cases, edges_carry_data_and_an_update_keeps_them);
    tcase_add_test(cases, updates_change_later_launches_alone);
    tcase_add_loop_test(cases, a_child_graph_runs_between_its_neighbours, 0, 4);
    tcase_add_test(cases, a_graphs_own_memory_lives_only_inside_it);
}
