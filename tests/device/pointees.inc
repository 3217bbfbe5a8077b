// Typed pointers, for C and C++ alike.
TEST(a_pointer_to_another_dtype_is_refused) {
    wf_scope scope = wf_scope_begin();
    const float floats[2][2] = {{1, 2}, {3, 4}};
    double doubles[4] = {0};
    unsigned words[4] = {0};
    wf_array x = wf_from_host(floats, WF_FLOAT32, WF_SHAPE(4));
    assert_int_equal(wf_read(x, doubles, sizeof doubles), WF_ERROR_DTYPE);
    assert_non_null(strstr(wf_last_error(), "are float32, but the pointer is to float64"));
    assert_true(doubles[0] == 0);
    assert_int_equal(wf_read(x, &words[0], sizeof words), WF_ERROR_DTYPE);
    assert_int_equal(wf_read(x, (long double *)NULL, 64), WF_ERROR_DTYPE);
    assert_int_equal(wf_check(wf_from_host(floats, WF_FLOAT64, WF_SHAPE(4))), WF_ERROR_DTYPE);
    assert_int_equal(wf_check(wf_from_host(doubles, WF_FLOAT32, WF_SHAPE(4))), WF_ERROR_DTYPE);
    wf_owner no_one = {NULL, NULL};
    assert_int_equal(wf_check(wf_from_cuda(doubles, WF_INT8, WF_SHAPE(4), WF_COPY, NULL, no_one)),
                     WF_ERROR_DTYPE);

    wf_upload *upload = wf_upload_begin(WF_FLOAT32, WF_SHAPE(4));
    assert_false(wf_upload_write(upload, doubles, 16));
    assert_int_equal(wf_check(wf_upload_end(upload)), WF_ERROR_DTYPE);
    wf_download *download;
    float found[4];
    assert_int_equal(wf_download_begin(x, &download), WF_OK);
    assert_int_equal(wf_download_read(download, doubles, 16), WF_ERROR_DTYPE);
    assert_int_equal(wf_download_read(download, found, sizeof found), WF_OK);
    assert_true(found[3] == 4);
    wf_download_end(download);
    wf_scope_end(scope);
}

TEST(bytes_structs_and_the_bits_of_halves_fit) {
    wf_scope scope = wf_scope_begin();
    struct point {
        float x, y;
    } point = {1, 2};
    unsigned char bytes[8];
    uint32_t words[2];
    uint16_t halves[2];
    wf_array x = wf_from_host(&point, WF_FLOAT32, WF_SHAPE(2));
    assert_int_equal(wf_read(x, bytes, sizeof bytes), WF_OK);
    assert_memory_equal(bytes, &point, sizeof bytes);
    assert_int_equal(wf_read(x, (void *)words, sizeof words), WF_OK);
    assert_int_equal(words[1], 0x40000000);
    assert_int_equal(wf_read(wf_astype(x, WF_FLOAT16), halves, sizeof halves), WF_OK);
    assert_int_equal(halves[0], 0x3c00);
    wf_scope_end(scope);
}
