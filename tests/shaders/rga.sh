#!/usr/bin/env bash
# This script is a double for AMD's Radeon GPU Analyzer 2.14, in its offline mode for SPIR-V. It refuses a
# command line that the real one doesn't document, and code that isn't valid. Its ISA is made up.
# It crashes, hangs or reports an error if a module holds the word CRASHES, HANGS or REFUSED.
# With UNLUCKY it fails once, as the real one can when another run has written an error.
set -euo pipefail

refuse() {
    echo "Error: $*"
    exit 64
}

declare -A stages=()
mode='' asic='' isa='' analysis='' question=''
while (($#)); do
    case $1 in
    -s | --source-kind) mode=$2 && shift ;;
    -c | --asic) asic=$2 && shift ;;
    --isa) isa=$2 && shift ;;
    -a | --analysis) analysis=$2 && shift ;;
    --vert | --tesc | --tese | --geom | --frag | --comp | --mesh | --task) stages[${1#--}]=$2 && shift ;;
    -l | --list-asics | --version) question=$1 ;;
    *) refuse "unknown option $1" ;;
    esac
    shift
done
[[ $mode == vk-spv-offline ]] || refuse "unknown mode $mode"

if [[ $question == --version ]]; then
    echo "Radeon GPU Analyzer Version: 2.14.2.0"
    exit
elif [[ $question ]]; then
    printf 'gfx1100 (RDNA3)\n\tAMD Radeon RX 7900 XTX\ngfx1201 (RDNA4)\n\tAMD Radeon RX 9070 XT\n'
    exit
fi

[[ $asic == gfx1100 || $asic == gfx1201 ]] || refuse "unknown ASIC $asic"
((${#stages[@]})) || refuse "no input file"
[[ -v 'stages[comp]' && ${#stages[@]} -gt 1 ]] && refuse "compute and graphics stages are mixed"
for file in "${stages[@]}"; do
    spirv-val --target-env vulkan1.3 "$file" || refuse "$file is invalid"
    [[ $(spirv-dis "$file" | grep -c OpEntryPoint) == 1 ]] || refuse "$file has several entry points"
    grep -q CRASHES "$file" && kill -KILL $$
    grep -q HANGS "$file" && exec sleep 600
    if grep -q REFUSED "$file" || { grep -q UNLUCKY "$file" && mkdir "$HOME/was-unlucky" 2>/dev/null; }; then
        printf 'Building for %s... failed.\nERROR: no such instruction\n' "$asic"
        exit
    fi
done

# The real rga adds the architecture and the stage to a name, so out.isa becomes gfx1100_out_comp.isa.
named() {
    local name=${1##*/}
    echo "$(dirname "$1")/${asic}_${name%.*}_$stage.${name##*.}"
}

for stage in "${!stages[@]}"; do
    hardware=$stage
    [[ $stage == vert && -v 'stages[geom]' ]] && hardware=geom
    [[ $stage == vert && -v 'stages[tesc]' ]] && hardware=tesc
    cat >"$(named "$isa")" <<END
_amdgpu_${hardware}_main:
	v_mov_b32_e32 v1, 0                  // 000000000000: 7E020280
_L0:
	v_add_f32_e32 v1, v0, v1             // 000000000004: 06020300
	s_cbranch_scc1 _L0                   // 000000000008: BFA2FFFE
	s_endpgm                             // 00000000000C: BFB00000
	s_code_end                           // 000000000010: BF9F0000
END
    {
        printf %s DEVICE,SCRATCH_MEM,THREADS_PER_WORKGROUP,WAVEFRONT_SIZE,AVAILABLE_LDS_BYTES, \
            USED_LDS_BYTES,AVAILABLE_SGPRs,USED_SGPRs,SGPR_SPILLS,AVAILABLE_VGPRs,USED_VGPRs,VGPR_SPILLS, \
            CL_WORKGROUP_X_DIMENSION,CL_WORKGROUP_Y_DIMENSION,CL_WORKGROUP_Z_DIMENSION,ISA_SIZE
        printf '\r\n%s,N/A,0,32,65536,512,106,6,0,256,3,0,0,0,0,16\r\n' "$asic"
    } >"$(named "$analysis")"
done
echo "Building for $asic... succeeded."
