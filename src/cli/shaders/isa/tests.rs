//! These tests check the live registers and the control flow of short listings.

use super::Listing;

/// Analyses a listing in which each instruction's comment gives its expected live VGPRs, and its live SGPRs where they matter.
#[track_caller]
fn check(generation: u32, text: &str) -> Listing {
    let mut notes = Vec::new();
    let listing = Listing::analyse(text, generation, &mut notes).unwrap();
    assert_eq!(notes, [""; 0]);
    let answers: Vec<_> = text.lines().filter_map(|line| line.split_once("; ")).collect();
    assert_eq!(answers.len(), listing.instructions.len());
    for ((_, answer), instruction) in answers.iter().zip(&listing.instructions) {
        let live = instruction.live.unwrap();
        let found = match answer.contains(' ') {
            true => format!("{} {}", live.live_vgprs, live.live_sgprs),
            false => live.live_vgprs.to_string(),
        };
        assert_eq!(&found, answer, "{}", instruction.text);
    }
    listing
}

#[test]
fn a_value_lives_from_its_write_to_its_last_read() {
    check(
        10,
        "
        s_load_dwordx4 s[4:7], s[2:3], 0x0 ; 1 4
        v_mov_b32_e32 v1, 1.0 ; 2 4
        v_mul_f32_e64 v2, -|v0|, v1 ; 2 4
        v_mov_b32_e32 v9, 0 ; 3 4
        buffer_store_dword v2, v0, s[4:7], 0 offen ; 2 4
        s_endpgm ; 0 0",
    );
}

#[test]
fn an_accumulator_is_read_and_a_carry_is_written() {
    check(
        10,
        "
        v_mov_b32_e32 v1, 0 ; 2 0
        v_add_co_u32 v2, s[0:1], v0, v0 ; 2 2
        v_fmac_f32_e32 v1, v2, v2 ; 2 2
        v_cndmask_b32_e64 v1, 0, v1, s[0:1] ; 1 2
        s_mov_b32 s3, 1 ; 1 1
        s_nop 0 ; 1 1
        s_addk_i32 s3, 0x10 ; 1 1
        s_cmp_eq_u32 s3, 0 ; 1 1
        exp mrt0 v1, v128, off, off done vm ; 1 0
        s_endpgm ; 0 0",
    );
}

#[test]
fn an_atomic_writes_only_when_it_returns() {
    check(
        10,
        "
        buffer_atomic_add v1, v0, s[0:3], 0 offen ; 4
        buffer_atomic_cmpswap v[2:3], v0, s[0:3], 0 offen glc ; 3
        global_atomic_add v4, v0, v2, s[0:1] glc ; 2
        ds_add_rtn_u32 v5, v0, v4 ; 2
        ds_write_b32 v0, v5 ; 2
        s_endpgm ; 0",
    );
}

#[test]
fn both_operations_of_a_dual_issue_read_before_either_writes() {
    check(
        11,
        "
        v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0 ; 3
        v_dual_fmac_f32 v2, v0, v0 :: v_dual_mov_b32 v3, 0 ; 3
        image_sample v[4:7], [v3, v1, v2], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_3D ; 4
        exp mrt0 v4, v5, v6, v7 done ; 4
        s_endpgm ; 0",
    );
}

#[test]
fn writing_one_half_keeps_the_other_alive() {
    check(
        10,
        "
        v_mov_b32_e32 v1, 0 ; 2
        v_cvt_f16_f32_e32 v1, v0 ; 2
        v_cvt_f16_f32_sdwa v1, v0 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:DWORD ; 2
        ds_write_b32 v0, v1 ; 2
        s_nop 0 ; 1
        ds_read_u16_d16 v1, v0 ; 2
        s_nop 0 ; 2
        ds_read_u16_d16_hi v1, v0 offset:2 ; 2
        ds_write_b32 v0, v1 ; 2
        s_nop 0 ; 1
        v_add_f16_e32 v1, v0, v0 ; 1
        v_cvt_f32_f16_e32 v2, v1 ; 1
        s_endpgm ; 0",
    );
}

#[test]
fn spilled_scalars_keep_their_register_from_the_first_lane_to_the_last() {
    check(
        10,
        "
        ds_write_b32 v0, v0 ; 1
        s_nop 0 ; 0
        v_writelane_b32 v0, s0, 0 ; 1
        v_readlane_b32 s2, v0, 0 ; 1
        s_nop 0 ; 1
        v_writelane_b32 v0, s1, 1 ; 1
        v_readlane_b32 s2, v0, 0 ; 1
        s_endpgm ; 0",
    );
}

#[test]
fn a_shift_across_lanes_keeps_what_it_does_not_reach() {
    check(
        10,
        "
        v_mov_b32_e32 v1, 0 ; 2
        s_nop 0 ; 2
        v_mov_b32_dpp v1, v0 row_shr:1 row_mask:0xf bank_mask:0xf ; 2
        v_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf ; 1
        ds_write_b32 v0, v0 ; 1
        s_endpgm ; 0",
    );
}

#[test]
fn an_address_on_gfx9_is_longer_than_listed() {
    check(
        9,
        "
        v_mov_b32_e32 v2, 0 ; 1
        v_mov_b32_e32 v3, 0 ; 2
        v_mov_b32_e32 v4, 0 ; 3
        image_sample_lz v0, v2, s[0:7], s[8:11] dmask:0x1 ; 3
        s_endpgm ; 0",
    );
}

#[test]
fn one_side_of_a_branch_keeps_its_result_while_the_other_runs() {
    check(
        10,
        "
        v_cmp_lt_f32_e32 vcc, 0, v0 ; 1
        s_and_saveexec_b64 s[0:1], vcc ; 1
        s_cbranch_execz BB2 ; 1
        v_mov_b32_e32 v1, 1.0 ; 2
    BB2:
        s_andn2_b64 exec, s[0:1], exec ; 2
        s_cbranch_execz BB4 ; 2
        v_mul_f32_e32 v2, v0, v0 ; 2
        v_mov_b32_e32 v1, v2 ; 2
    BB4:
        s_mov_b64 exec, s[0:1] ; 1
        exp mrt0 v1, off, off, off done ; 1
        s_endpgm ; 0",
    );
}

#[test]
fn a_lane_that_has_left_a_loop_keeps_its_value() {
    let listing = check(
        11,
        "
        s_mov_b32 s0, 0 ; 1
    _L1:
        v_add_f32_e32 v2, v0, v0 ; 2
        v_add_f32_e32 v0, v2, v2 ; 2
        v_mul_f32_e32 v1, v0, v0 ; 2
        v_cmp_lt_f32_e32 vcc_lo, 4.0, v1 ; 2
        s_or_b32 s0, vcc_lo, s0 ; 2
        s_and_not1_b32 exec_lo, exec_lo, s0 ; 2
        s_cbranch_execnz _L1 ; 2
        s_or_b32 exec_lo, exec_lo, s0 ; 1
        exp mrt0 v1, off, off, off done ; 1
        s_endpgm ; 0",
    );
    let edges: Vec<_> = listing.edges.iter().map(|it| (it.from, it.to, it.back)).collect();
    assert_eq!(edges, [(0, 1, false), (1, 2, false), (1, 1, true)]);
}

#[test]
fn a_jump_backwards_need_not_be_a_loop() {
    let listing = check(
        10,
        "
        s_branch BB2 ; 0
    BB1:
        s_endpgm ; 0
    BB2:
        s_branch BB1 ; 0",
    );
    assert!(listing.edges.iter().all(|edge| edge.taken && !edge.back), "{listing:?}");
}

#[test]
fn jumps_without_labels_are_followed_by_their_distances() {
    let text = "
        v_mov_b32_e32 v1, 0x100 ; 7e0202ff 00000100
        v_add_f32_e32 v0, v1, v0 ; 06000101
        s_cbranch_scc1 4 ; bf850004
        s_getpc_b64 s[0:1] ; be801f00
        s_addc_u32 s0, s0, 0xfffffff4 ; 8200ff00 fffffff4
        s_setpc_b64 s[0:1] ; be802000
        s_branch 65532 ; bf82fffc";
    let listing = Listing::analyse(text, 10, &mut Vec::new()).unwrap();
    let jumps = listing.edges.iter().filter(|edge| edge.taken);
    let targets: Vec<_> = jumps.map(|edge| listing.blocks[edge.to].begin).collect();
    assert_eq!(targets, [6, 1, 4]);
    assert_eq!(listing.peak().unwrap().live_vgprs, 2);
}

#[test]
fn what_the_listing_hides_is_noted() {
    let text = "BB0:\n\tv_nop\n\t(then repeated 2 times)\n\t(invalid instruction)\n\ts_branch 7\n";
    let mut notes = Vec::new();
    let listing = Listing::analyse(text, 10, &mut notes).unwrap();
    assert_eq!((listing.instructions.len(), listing.peak(), notes.len()), (5, None, 2));
}
